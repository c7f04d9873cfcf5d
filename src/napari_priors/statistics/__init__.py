"""The numbers behind the plots."""
