tasks: {hybrid: {count: 3, levels: 5, kinds: [handbook, casefiles, chain]}, envlunch_sql: {count: 1, levels: 5}, envlunch_pandas: {count: 1, levels: 5}}
