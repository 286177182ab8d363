"""The learned detector: a scout network proposes masses, and a judge network looks closely at each."""
