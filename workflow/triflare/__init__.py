"""Find short radio transients in interferometer visibilities with closure products."""
