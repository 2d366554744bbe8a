"""The lab: many simulations of one stream, and what they show."""
