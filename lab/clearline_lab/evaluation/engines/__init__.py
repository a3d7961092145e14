"""The recognisers that can be evaluated: one module for each way of reaching one."""
