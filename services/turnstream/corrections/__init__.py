"""The one store of corrections, which the skills service, the intent service and clients share."""
