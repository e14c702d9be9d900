"""The policy for `auto`: what a result must pass, whatever a fit makes of it."""
