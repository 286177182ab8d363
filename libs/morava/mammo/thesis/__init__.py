"""The recipe of Radovic (2015), chapter 5: threshold, opening, 106 features, a classifier."""
