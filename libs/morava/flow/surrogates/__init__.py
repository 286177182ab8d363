"""Models that predict a shape's flow from its parameters, in place of a solve."""
