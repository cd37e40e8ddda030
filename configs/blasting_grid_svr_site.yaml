# The blasting study trained on all 76 rounds and tested on 23 from another mine, both synthetic.
extends: blasting_grid_svr.yaml
split:
  method: file
  path: ../data/blasting_site_synthetic.csv
  columns: {total_charge: charge_kg, hole_depth: depth_m, section_area: area_m2}
