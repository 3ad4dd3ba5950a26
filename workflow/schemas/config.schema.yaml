# Written by `make schemas` from the settings.py of each stage.
$schema: https://json-schema.org/draft/2020-12/schema
type: object
additionalProperties: false
properties:
  observations:
    description: The sample sheet. `triflare search` takes its observations from the command line instead.
    type: string
    default: config/observations.tsv
  results:
    description: The folder for all outputs. `triflare search` takes `--out` instead.
    pattern: ^[^{}]+$
    type: string
    default: results
  seed:
    description: Seeds every random draw.
    minimum: 0
    type: integer
    default: 0
  detect:
    description: Time filters and closure statistics.
    type: object
    additionalProperties: false
    properties:
      method:
        description: '`matched` searches every width and level of sub-band averaging. `paper` takes one
          difference, sums the triangles of the finest sub-bands and uses the paper''s network.'
        enum:
        - matched
        - paper
        type: string
        default: matched
      max_width_steps:
        description: The widest time filter. Widths double from one step, up to a sixth of each scan.
        minimum: 1
        maximum: 256
        type: integer
        default: 32
      dm_max:
        description: The highest dispersion measure tried, in pc/cm^3.
        minimum: 0
        type: number
        default: 0.0
      device:
        description: Where closure statistics are computed. `auto` takes a GPU, if there is one, for arrays
          of 200 antennas or more.
        enum:
        - auto
        - cpu
        - cuda
        type: string
        default: auto
  classify:
    description: The cut and the labels.
    type: object
    additionalProperties: false
    properties:
      max_false_alarms:
        description: List an event if chance gives at most this many as strong in the observation.
        exclusiveMinimum: 0
        type: number
        default: 0.1
      model:
        description: A model file to use in place of the one shipped for the method.
        type: string
        default: ''
      dropout_passes:
        description: Monte Carlo dropout passes for each event.
        minimum: 2
        type: integer
        default: 100
      max_pictures:
        description: How many candidates of an observation get a position and a picture, transients first.
          The table lists them all.
        minimum: 0
        type: integer
        default: 12
