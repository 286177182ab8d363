"""The web console: pages and a JSON API in front of the other services."""
