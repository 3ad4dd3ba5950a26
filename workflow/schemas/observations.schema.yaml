# Written by `make schemas`.
$schema: https://json-schema.org/draft/2020-12/schema
description: One row of the sample sheet.
type: object
additionalProperties: false
required:
- path
properties:
  observation:
    type: string
    description: A name. Rows that share one are searched together. If empty, the file's name.
  path:
    type: string
    description: A visibility file or folder, or <simulated> for the simulated observation.
  notes:
    type: string
    description: Free text, which the workflow ignores.
