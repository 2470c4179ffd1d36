"""The Kernel Extended Dictionary, for any kernels.

Equation numbers refer to Huang, Dai, Ren and Lai, "Learning Kernel Extended Dictionary for Face
Recognition", IEEE TNNLS, 2016. Samples are rows here, where the paper has columns.
"""
