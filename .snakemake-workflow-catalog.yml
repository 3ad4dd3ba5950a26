usage:
  mandatory-flags:
    desc: The rules import the triflare package, so install it beside Snakemake first.
  software-stack-deployment:
    conda: true
  report: true
