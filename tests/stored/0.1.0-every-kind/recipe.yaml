name: stored
seed: 1
sources:
  databases: [{path: library.sqlite, name: library, licence: CC0-1.0}]
  search: [films.json]
  trajectories:
    - {path: runs/raise-prices/run.json, name: raise-prices}
    - {path: runs/fix-a-bug/run.json, name: fix-a-bug}
    - {path: runs/answer-two-questions/run.json, name: answer-two-questions}
    - {path: runs/write-a-script/run.json, name: write-a-script}
    - {path: runs/unpack-an-archive/run.json, name: unpack-an-archive}
exclude: {environments: [], columns: ["*.email"]}
tasks:
  envlunch_sql: 600
  envlunch_pandas: 600
  hybrid: {count: 10, closed_book: {base_url: "http://127.0.0.1:45605/v1", model: m}}
  shellops: {count: 8, tier: standard}
  vera: {count: 30, writer: {base_url: "http://127.0.0.1:45605/v1", model: m}}
splits: {by: skeleton}
