name: stored
seed: 1
sources:
  databases: [{path: library.sqlite, name: library, licence: CC0-1.0}]
exclude: {environments: [], columns: ["*.email"]}
tasks: {envlunch_sql: 1, envlunch_pandas: 1, hybrid: 2, shellops: {count: 2, tier: standard}, vera: 1}
splits: {by: skeleton}
