# The real sbv IMPROVER Species Translation Challenge, sub-challenge 2. README.md says where its files come from.
slug: improver
title: sbv IMPROVER Species Translation
summary: Predict human protein phosphorylation from that of the rat, for 26 new stimuli.
description: |
  Rat and human bronchial epithelial cells met the same stimuli. Given both species' phosphorylation for one set
  of stimuli, and the rat's for a second, predict which of 16 proteins each stimulus of the second set activates
  in human cells.

  The 30 entries are the variants of one team's method, from
  [team IGB's release](https://github.com/uci-igb/improver2013), which is also the source of the data.
  They are shown as teams, though their errors are far from independent. The dates are only an example.
visibility: public
tasks:
  - slug: phospho
    title: Inter-species phosphorylation
    gold: gold_standard.txt
    threshold: 3
    ignored_rows: [ACTIN]
    data:
      - file: train/*.txt
      - file: test/*.txt
    baselines:
      - method: naive
    phases:
      - slug: competition
        title: Competition
        opens: 2013-04-01 00:00
        closes: 2013-08-01 00:00
        entries:
          - file: submissions/*.txt
      - slug: practice
        title: Practice
        opens: 2013-08-01 00:00
        feedback: practice
    publish: true
    release_gold: true
