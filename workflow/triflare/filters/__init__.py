"""Remove the steady sky with time filters, and measure the noise that is left."""
