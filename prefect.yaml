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
    # The flow keeps runs apart with a file lock. With a limit, a killed run would keep its slot for ever.
    concurrency_limit: null
    work_pool:
      name: taskmill
