# Written by `make schemas`.
$schema: https://json-schema.org/draft/2020-12/schema
type: object
additionalProperties: false
properties:
  observations:
    type: string
    default: config/observations.tsv
    description: The sample sheet. `triflare search` takes its observations from the command line instead.
  results:
    type: string
    default: results
    description: The folder for all outputs. `triflare search` takes `--out` instead.
    pattern: ^[^{}]+$
  seed:
    type: integer
    default: 0
    description: Seeds every random draw.
    minimum: 0
  ingest:
    type: object
    additionalProperties: false
    properties:
      data_column:
        type: string
        default: auto
        description: The column of a Measurement Set to search, such as `DATA`. `auto` takes `CORRECTED_DATA`
          where that exists and is filled, and otherwise `DATA`. Other formats hold one set of visibilities
          and ignore it.
      subbands:
        type: integer
        default: 0
        description: 'How many sub-bands the channels are averaged into: the finest level searched. 0
          chooses from the baselines and the field of view.'
        minimum: 0
        maximum: 4096
      field_of_view_deg:
        type: number
        default: 0.0
        description: The diameter of the field that automatic sub-bands must not smear. 0 takes the primary
          beam's half-power width, or the whole sky if the dish size is unknown.
        minimum: 0
        maximum: 180
      field:
        type: string
        default: ''
        description: Search only this field, by its name or its number in the file, or several with commas
          between them. Empty takes all.
      scans:
        type: string
        default: ''
        description: 'Search only these scans, as in `3,5-9`: by the file''s numbers or, if it has none,
          counted from 1. Empty takes all.'
      mhz:
        type: array
        items:
          type: number
        default: []
        description: Search only the channels whose centres lie in `[LO, HI]`, in MHz. Empty takes all.
    description: Reading, and averaging to sub-bands.
  imaging:
    type: object
    additionalProperties: false
    properties:
      enabled:
        type: boolean
        default: true
        description: Phase each field, subtract its steady sky and search its images. If false, as with
          `--closure-only`, only the closure search runs.
      max_width_steps:
        type: integer
        default: 0
        description: The longest pulse looked for in images; 0 for half of the steps on a field.
        minimum: 0
    description: Phasing, the steady sky and images.
  detect:
    type: object
    additionalProperties: false
    properties:
      method:
        type: string
        default: matched
        description: '`matched` searches every width and level of sub-band averaging. `paper` takes one
          difference, sums the triangles of the finest sub-bands and uses the paper''s network.'
        enum:
        - matched
        - paper
      max_width_steps:
        type: integer
        default: 32
        description: The widest time filter. Widths double from one step, up to a sixth of each scan.
        minimum: 1
        maximum: 256
      dm_max:
        type: number
        default: 0.0
        description: The highest dispersion measure tried, in pc/cm^3.
        minimum: 0
        maximum: 100000
      device:
        type: string
        default: auto
        description: Where closure statistics are computed. `auto` takes a GPU, if there is one, for arrays
          of 512 antennas or more. A GPU needs the `torch` extra.
        enum:
        - auto
        - cpu
        - cuda
    description: Time filters and closure statistics.
  classify:
    type: object
    additionalProperties: false
    properties:
      max_false_alarms:
        type: number
        default: 0.1
        description: List an event if chance gives at most this many as strong in the observation.
        exclusiveMinimum: 0
      model:
        type: string
        default: ''
        description: A model file to use in place of the one shipped for the method.
      dropout_passes:
        type: integer
        default: 100
        description: Monte Carlo dropout passes for each event.
        minimum: 2
      max_pictures:
        type: integer
        default: 12
        description: How many candidates of an observation get a picture, transients first. The table
          does not depend on it.
        minimum: 0
    description: The cut and the labels.
  localise:
    type: object
    additionalProperties: false
    properties:
      field_radius_deg:
        type: number
        default: 0.0
        description: How far from the phase centre to look. 0 takes twice the half-power radius of the
          primary beam, at the lowest frequency.
        minimum: 0
        maximum: 90
      max_chance:
        type: number
        default: 0.0001
        description: Give a position, or veto, only if random antenna phases would fit as well this rarely.
        exclusiveMinimum: 0
        maximum: 1
      phase_floor_deg:
        type: number
        default: 3.0
        description: The phase gradient that calibration may have left unseen, as an rms over the baselines.
          It sets the smallest position error.
        minimum: 0
      veto:
        type: boolean
        default: true
        description: 'Look for origins other than the field: nearby, at the horizon, moving, or elsewhere
          in the sky.'
    description: Positions.
  sources:
    type: object
    additionalProperties: false
    properties:
      catalogues:
        type: array
        items:
          type: string
        default: []
        description: CSV, VOTable or FITS tables of name, RA and Dec, in which to look for counterparts.
      catalogue_error_arcsec:
        type: number
        default: 2.0
        description: How far a catalogue's positions may be off, together with any shift of the whole
          field, such as the ionosphere's.
        minimum: 0
    description: Counterparts in catalogues.
  extract:
    type: object
    additionalProperties: false
    properties:
      at:
        type: string
        default: ''
        description: The ICRS position to extract, as `128.836 -45.176` or `08:35:20.6 -45:10:35`. `triflare
          extract` takes `--at` instead.
      dm:
        type: number
        default: 0.0
        description: The dispersion measure to take out, in pc/cm^3.
        minimum: 0
        maximum: 100000
      period_s:
        type: number
        default: 0.0
        description: The period to fold at, at the barycentre. 0 folds nothing.
        minimum: 0
    description: The light curve of one position.
  report:
    type: object
    additionalProperties: false
    properties:
      max_pictures:
        type: integer
        default: 200
        description: The most pictures in the report of a whole batch, transients first. Each adds about
          0.1 MB to the page.
        minimum: 0
    description: The report of the whole batch.
  jobs:
    type: object
    additionalProperties: false
    properties:
      part_gb:
        type: number
        default: 32.0
        description: An observation is split by time into one job for each this many GB of input.
        exclusiveMinimum: 0
      max_parts:
        type: integer
        default: 64
        description: The most jobs that one observation is split into.
        minimum: 1
      max_threads:
        type: integer
        default: 8
        description: The most threads that one job asks for.
        minimum: 1
    description: How a search is divided. No candidate depends on it.
  simulate:
    type: object
    additionalProperties: false
    properties:
      array:
        type: string
        default: vla
        description: '`askap`, `atca`, `meerkat`, `mwa`, `vla`, a CASA layout (`.cfg`), or an observation.'
      n_antennas:
        type: integer
        default: 0
        description: Use the array's first so many antennas; 0 for all.
        minimum: 0
      n_steps:
        type: integer
        default: 240
        description: Time steps, over all the scans.
        minimum: 2
      step_s:
        type: number
        default: 1.0
        description: The length of a step, in seconds.
        exclusiveMinimum: 0
      n_scans:
        type: integer
        default: 2
        description: Scans of equal length.
        minimum: 1
      gap_s:
        type: number
        default: 30.0
        description: The pause between scans, in seconds.
        minimum: 0
      n_channels:
        type: integer
        default: 32
        description: Channels.
        minimum: 1
      centre_mhz:
        type: number
        default: 1400.0
        description: The middle of the band.
        exclusiveMinimum: 0
      bandwidth_mhz:
        type: number
        default: 32.0
        description: The width of the whole band.
        exclusiveMinimum: 0
      polarisations:
        type: string
        default: RR LL
        description: The correlations. Cross hands hold only noise.
        enum:
        - I
        - XX
        - RR
        - XX YY
        - RR LL
        - XX XY YX YY
        - RR RL LR LL
      ra_deg:
        type: number
        default: 150.0
        description: The phase centre's right ascension.
        minimum: 0
        maximum: 360
      dec_deg:
        type: number
        default: 10.0
        description: The phase centre's declination.
        minimum: -90
        maximum: 90
      hour_angle_h:
        type: number
        default: 0.0
        description: The hour angle at the start.
        minimum: -12
        maximum: 12
      field_radius_deg:
        type: number
        default: 0.15
        description: Steady sources and transients lie within this radius.
        minimum: 0
        maximum: 90
      n_sources:
        type: integer
        default: 5
        description: Steady point sources.
        minimum: 0
      max_flux:
        type: number
        default: 1.0
        description: The flux of the brightest steady source.
        minimum: 0
    description: The simulated observation's sky.
  inject:
    type: object
    additionalProperties: false
    properties:
      format:
        type: string
        default: uvh5
        description: The file to write.
        enum:
        - ms
        - uvfits
        - uvh5
      noise:
        type: number
        default: 1.0
        description: The rms of one visibility's real part.
        minimum: 0
      calibrated:
        type: boolean
        default: true
        description: If false, each antenna has a random, drifting gain.
      flagged:
        type: number
        default: 0.01
        description: The share of samples flagged at random.
        minimum: 0
        maximum: 1
      transient_widths:
        type: array
        items:
          type: number
          exclusiveMinimum: 0
        default:
        - 1.0
        - 4.0
        - 10.0
        description: One transient of each width (FWHM), in steps.
      transient_flux:
        type: number
        default: 0.2
        description: The peak flux of each transient.
        minimum: 0
      transient_shape:
        type: string
        default: gaussian
        description: The shape of each transient.
        enum:
        - top_hat
        - gaussian
        - shark_fin
        - exponential
      dm:
        type: number
        default: 0.0
        description: The transients' dispersion measure, in pc/cm^3.
        minimum: 0
      interference:
        type: array
        items:
          type: string
        default:
        - narrowband_horizon
        - broadband_near
        - narrowband_moving
        description: One burst of each kind. The kinds are listed in the page on simulation.
      interference_flux:
        type: number
        default: 3.0
        description: A burst's rms amplitude on a baseline.
        minimum: 0
    description: Its noise, transients and interference.
  recovery:
    type: object
    additionalProperties: false
    properties:
      methods:
        type: array
        items:
          type: string
          enum:
          - matched
          - paper
        default:
        - matched
        description: The methods to measure.
        minItems: 1
      fluxes:
        type: array
        items:
          type: number
          exclusiveMinimum: 0
        default:
        - 4.0
        - 6.3
        - 10.0
        - 16.0
        - 25.0
        - 40.0
        - 63.0
        - 100.0
        - 160.0
        - 250.0
        - 400.0
        - 1000.0
        description: Peak fluxes, in units of the noise of a calibrated image of one step.
        minItems: 1
      widths:
        type: array
        items:
          type: number
          exclusiveMinimum: 0
        default:
        - 1.0
        - 2.0
        - 4.0
        - 8.0
        description: Widths (FWHM), in steps.
        minItems: 1
      offsets:
        type: array
        items:
          type: number
          minimum: 0
          maximum: 3
        default:
        - 0.0
        - 0.5
        - 1.0
        description: Distances from the phase centre, in half-power radii of the primary beam.
        minItems: 1
      repeats:
        type: integer
        default: 4
        description: Pulses of each flux, width and offset.
        minimum: 1
      shape:
        type: string
        default: gaussian
        description: The pulses' shape.
        enum:
        - top_hat
        - gaussian
        - shark_fin
        - exponential
      dm:
        type: number
        default: 0.0
        description: The pulses' dispersion measure, in pc/cm^3.
        minimum: 0
      calibrated:
        type: boolean
        default: false
        description: Whether the data are calibrated. If not, the pulse gets the gains that the steady
          sky shows. Where it shows none, their phases are random, and each baseline and sub-band gets
          the pulse in proportion to its noise.
      max_fields:
        type: integer
        default: 3
        description: 'How many fields are measured, each by itself: those observed longest.'
        minimum: 1
      memory_gb:
        type: number
        default: 1.0
        description: How much of a long observation is searched at a time.
        exclusiveMinimum: 0
    description: Injection and recovery.
  retrain:
    type: object
    additionalProperties: false
    properties:
      scenes:
        type: integer
        default: 6500
        description: Simulated observations to draw examples from, about three from each.
        minimum: 50
      array:
        type: string
        default: ''
        description: 'Simulate half of the scenes on this array, without images: a built-in one, as for
          `simulate.array`, or a layout file.'
      background:
        type: string
        default: ''
        description: Put the events of half of the scenes into this observation. It overrides `array`.
      epochs:
        type: integer
        default: 40
        description: Passes over the examples.
        minimum: 1
      n_rates:
        type: integer
        default: 6
        description: Dropout rates tried in each of the search's two stages.
        minimum: 1
      device:
        type: string
        default: auto
        description: Where it is trained. `auto` takes a GPU if there is one.
        enum:
        - auto
        - cpu
        - cuda
    description: Training the default search's model.
  sensitivity:
    type: object
    additionalProperties: false
    properties:
      size:
        type: number
        default: 1.0
        description: Scales the number of pulses and observations in each experiment.
        exclusiveMinimum: 0
      imaging:
        type: boolean
        default: false
        description: Whether these experiments also phase and image, which takes some 50 times as long.
          If not, they measure the closure search. The experiment `depth` always measures both.
      background:
        type: string
        default: vla
        description: 'A quiet observation to put pulses into: a path, or `vla` for CASA''s own.'
    description: The sensitivity experiments.
  depth:
    type: object
    additionalProperties: false
    properties:
      modes:
        type: array
        items:
          type: string
          enum:
          - mwa
          - askap
          - meerkat
          - vla
        default:
        - mwa
        - askap
        - meerkat
        - vla
        description: The observing modes.
        minItems: 1
      skies:
        type: integer
        default: 10
        description: Skies with pulses in each mode, calibrated and raw.
        minimum: 1
      quiet_skies:
        type: integer
        default: 5
        description: Skies without pulses, likewise.
        minimum: 0
      label_skies:
        type: integer
        default: 4
        description: Skies with pulses, interference and faults, likewise, to count labels.
        minimum: 1
      wsclean_skies:
        type: integer
        default: 1
        description: Calibrated skies of each mode that WSClean images, if it is on the `PATH`.
        minimum: 0
      scene:
        type: object
        additionalProperties: false
        properties:
          widths:
            type: array
            items:
              type: integer
              minimum: 1
            default:
            - 1
            - 4
            - 12
            - 36
            description: The pulses' widths in steps. One above half of the observation is left out.
            minItems: 1
          pulses:
            type: integer
            default: 8
            description: Pulses of each width in each sky.
            minimum: 1
            maximum: 16
          faintest:
            type: number
            default: 5.0
            description: The lowest thermal S/N of a pulse.
            exclusiveMinimum: 0
          brightest:
            type: number
            default: 30.0
            description: The highest thermal S/N of a pulse.
            exclusiveMinimum: 0
          extras:
            type: array
            items:
              type: string
              enum:
              - smearing
              - bandpass
              - flags
              - extended
              - side_lobes
            default: []
            description: What to add to the plain skies.
          n_antennas:
            type: integer
            default: 0
            description: Use the first so many antennas; 0 for the mode's.
            minimum: 0
          n_channels:
            type: integer
            default: 0
            description: Channels, of the mode's width; 0 for the mode's.
            minimum: 0
          n_steps:
            type: integer
            default: 0
            description: Time steps; 0 for the mode's.
            minimum: 0
        description: The skies and their pulses.
    description: The depth of the search on real skies.
  paper:
    type: object
    additionalProperties: false
    properties:
      skies:
        type: object
        additionalProperties: false
        properties:
          n_skies:
            type: integer
            default: 10
            description: Static skies that CASA simulates.
            minimum: 10
          step_s:
            type: number
            default: 1.0
            description: The dump time, in seconds.
            exclusiveMinimum: 0
            maximum: 60
          max_flux:
            type: number
            default: 0.1
            description: The brightest steady source; the others go down to a tenth of it.
            minimum: 0
        description: The steady skies.
      events:
        type: object
        additionalProperties: false
        properties:
          samples_per_class:
            type: integer
            default: 500
            description: Samples of each class in a data set.
            minimum: 10
          thermal_noise:
            type: number
            default: 0.01
            description: The rms of a visibility's real part, and of its imaginary part.
            exclusiveMinimum: 0
          measurement_error:
            type: number
            default: 0.01
            description: More noise of the same kind.
            minimum: 0
          pulse_shape:
            type: string
            default: gaussian
            description: Of the transients, whose full width at half maximum is 1 to 10 steps.
            enum:
            - gaussian
            - top_hat
            - exponential
          rfi_flux:
            type: number
            default: 0.1
            description: The rms modulus of the number that RFI adds to each baseline.
            exclusiveMinimum: 0
        description: Noise, transients and RFI.
      closure:
        type: object
        additionalProperties: false
        properties:
          n_bins:
            type: integer
            default: 20
            description: Bins of equally many triangles, in order of perimeter.
            minimum: 1
          n_bands:
            type: integer
            default: 3
            description: Composite bands of equally many sub-bands.
            minimum: 1
        description: The network's inputs.
      train:
        type: object
        additionalProperties: false
        properties:
          hidden_widths:
            type: array
            items:
              type: integer
              minimum: 1
            default:
            - 128
            - 64
            - 32
            description: Units in each hidden layer.
            minItems: 1
          epochs:
            type: integer
            default: 30
            description: Passes over the training set.
            minimum: 1
          batch_size:
            type: integer
            default: 64
            description: Samples in one Adam step.
            minimum: 1
          learning_rate:
            type: number
            default: 0.001
            description: Adam's step size.
            exclusiveMinimum: 0
          device:
            type: string
            default: auto
            description: Where networks are trained. `auto` takes a GPU if there is one.
            enum:
            - auto
            - cpu
            - cuda
        description: The network and its training.
      dropout:
        type: object
        additionalProperties: false
        properties:
          n_rates:
            type: integer
            default: 4
            description: Dropout rates tried in each of the search's two stages.
            minimum: 1
          max_rate:
            type: number
            default: 0.5
            description: The top of the range searched.
            exclusiveMinimum: 0
            exclusiveMaximum: 1
          passes:
            type: integer
            default: 100
            description: Monte Carlo passes that score a rate.
            minimum: 2
          soft_label_std:
            type: number
            default: 0.01
            description: The standard deviation of soft labels about 2/3 and 1/6.
            exclusiveMinimum: 0
            maximum: 0.1
        description: Soft labels and the dropout search.
      shark_fin:
        type: object
        additionalProperties: false
        properties:
          backgrounds:
            type: array
            items:
              type: string
            default:
            - simulated
            description: 'What the flare is added to: `simulated` (the MWA), `vla` (the real 74 MHz observation
              in the casadata package) or the path of any observation. The first gives shark_fin.csv,
              the second shark_fin_2.csv, and so on.'
            minItems: 1
          mwa:
            type: object
            additionalProperties: false
            properties:
              n_tiles:
                type: integer
                default: 32
                description: MWA tiles.
                minimum: 4
                maximum: 128
              n_channels:
                type: integer
                default: 64
                description: Channels across 30.72 MHz, before averaging.
                minimum: 1
            description: The simulated background.
          subbands:
            type: integer
            default: 32
            description: Sub-bands that the channels are averaged into.
            minimum: 1
          n_positions:
            type: integer
            default: 6
            description: Positions, evenly spaced from the phase centre out.
            minimum: 2
          max_offset_deg:
            type: number
            default: 12.5
            description: The last position.
            exclusiveMinimum: 0
            maximum: 90
          train_snr:
            type: integer
            default: 4
            description: The data set whose models classify the flare.
            enum:
            - 7
            - 4
        description: The MWA experiment.
    description: The paper's experiments, at a quick size.
