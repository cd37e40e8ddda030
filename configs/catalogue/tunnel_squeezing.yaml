# Tunnel squeezing class on 117 cases from the literature. Downloaded on first use.
data:
  dataset: tunnel_squeezing
  columns: {diameter: D (m), depth: H(m), support_stiffness: K(MPa)}
  target: Class
  id: "No"
  features: [diameter, depth, Q, support_stiffness]  # not the strain ε (%): it defines the class
  classes: [1, 2, 3]
  units: {diameter: m, depth: m, support_stiffness: MPa}
models:
  baseline: {type: baseline}
  equation: {type: equation}
  auto: {type: auto}
