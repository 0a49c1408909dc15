name: stored
seed: 1
sources:
  trajectories:
    - {path: runs/raise-prices/run.json, name: raise-prices, answer: turbot}
    - {path: runs/write-a-script/run.json, name: write-a-script}
tasks: {vera: 12}
splits: {by: skeleton}
