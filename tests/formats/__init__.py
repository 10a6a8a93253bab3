"""A data folder of each format, as the version that brought it wrote it. Every later version must open them all."""
