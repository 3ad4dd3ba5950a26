"""Where the panels lie in a candidate's picture, in pixels. A narrow page stacks them."""

COLUMNS, ROWS = 3, 2
HEADING, CELL_WIDTH, CELL_HEIGHT = 66, 370, 297
WIDTH, HEIGHT = COLUMNS * CELL_WIDTH, HEADING + ROWS * CELL_HEIGHT
