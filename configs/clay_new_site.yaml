# A design at a new site from five local tests, on synthetic clays.
# From what stress is the strength there at least 50 kPa, with a risk of 5%?
data:
  path: ../data/clay_synthetic.csv
  synthetic: true
  target: su_kPa
  id: case
  group: site
  features: [stress_kPa, OCR]
  units: {su_kPa: kPa, stress_kPa: kPa}
models:
  baseline: {type: baseline}
  equation: {type: equation}
designs:
  least_stress:
    vary: stress_kPa
    minimize: stress_kPa
    values: {OCR: 2}
    at_least: 50
    risk: 0.05
    local: ../data/clay_site_synthetic.csv
