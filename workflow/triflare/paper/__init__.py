"""The experiments of Zhang, Diakogiannis, Dodson and Wicenec (2022)."""
