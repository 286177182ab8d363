"""The web console: pages, and the JSON API behind them. It holds no state, and asks the services for everything."""
