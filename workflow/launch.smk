include: "rules/common.smk"
