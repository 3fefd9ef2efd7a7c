repo:
  namespace: tracesweep
