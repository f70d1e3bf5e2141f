"""Saving and loading results as netCDF, with no pickle."""

from bayespao.storage.results import load, save

__all__ = ["load", "save"]
