"""Evaluating formulas over bars sorted by stock and date.

A value depends only on the rows in its window, taken in a fixed order, and no kernel uses fast math. So one day
computed alone has the same bits as that day computed with all the others.
"""
