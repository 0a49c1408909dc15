name: consumers
seed: 3
tasks: {envlunch_sql: 12, envlunch_pandas: 8, hybrid: 8, shellops: 12, vera: 12}
