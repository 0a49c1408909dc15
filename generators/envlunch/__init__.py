"""EnvLunch: build a random query plan, and ask for a program that gives its result. See docs/envlunch.md.

`random_walk` builds a `QueryPlan` from the `operators` that `step_samplers` draw. The plan runs on
`numpy_frame`s, the gates compare it with its `variants`, and `to_sql` or `to_pandas` writes it as code.
"""
