sources: {databases: [{path: library.sqlite, name: library, licence: CC0-1.0}]}
tasks:
  envlunch_sql: {count: 2, levels: [1, 5], dialect: sqlite}
  hybrid: {count: 2, levels: 1, kinds: [s2sql, handbook], dialect: sqlite}
