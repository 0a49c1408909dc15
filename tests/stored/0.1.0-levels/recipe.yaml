name: stored
sources: {databases: [library.sqlite]}
tasks: {envlunch_sql: {count: 2, levels: 2-3}, shellops: {count: 1, levels: 4, kinds: [edit]}}
