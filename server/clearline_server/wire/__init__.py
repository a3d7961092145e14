"""uvicorn's protocols, with the pacing, bounds and patience that telephone calls need."""
