"""A mammogram's Case message, as the gateway, the five stages and the CLI all read it."""
