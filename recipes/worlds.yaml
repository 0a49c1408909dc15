# What `make corpus` builds. With no `sources` it reads the built-in worlds, and with no `tasks`
# it makes each family's default count. docs/recipes.md lists every key.
name: worlds
seed: 0
