"""Bayesian averaging over each target's parents, for any model that can score one more parent.

`chain` visits sets of parents, `target` runs it to convergence for one target, and `network` does
so for all of them while `sparsity` learns how likely each source is to have an edge at all.
"""
