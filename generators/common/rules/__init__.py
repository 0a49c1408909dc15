"""Business rules over any database with related tables, which the deep kinds share.

A `subject` is a table of records with the fields that its foreign keys reach. A rule is a tree of
`expressions` over those fields. One tree gives its values (`evaluate`), its SQL (`to_sql`), its pandas code
(`to_pandas`) and its sentence (`to_english`), so that they cannot disagree.
"""
