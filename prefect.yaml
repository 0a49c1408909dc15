# `make nightly` deploys this on a local server. For a server of your own, see docs/operations.md.
name: taskmill

deployments:
  - name: nightly
    description: Extends a corpus, tags the new version with the date, and pushes it if the recipe says so.
    entrypoint: taskmill.flows.nightly.nightly
    # Relative paths start from the folder in which `prefect deploy` ran.
    parameters:
      recipe: recipes/worlds.yaml
      out: out/worlds
    schedules:
      - slug: nightly
        cron: "0 3 * * *"
        timezone: UTC
    # After a pause, the nights that were missed make one run, not one each.
    concurrency_limit:
      limit: 1
      collision_strategy: CANCEL_NEW
    work_pool:
      name: taskmill
