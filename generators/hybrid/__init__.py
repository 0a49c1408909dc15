"""Hybrid: tasks that need both a database and a pool of documents.

Each starts from a *source question*, a text-to-SQL or search question that one source answers. A value in it
becomes the *bridge*, which one source gives and the other needs, and the missing source is made around it.
*Decoys* are other values that the bridge could have. Each leads to another answer.
"""
