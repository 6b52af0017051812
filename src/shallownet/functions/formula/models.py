"""Well-known curves that a formula can call by name, as in `rate ~ hill(conc)`."""

#: Each is a formula in x. Its other names become parameters.
MODELS = {
    "michaelis_menten": "Vm*x/(K + x)",
    "hill": "Vm*x^n/(K^n + x^n)",
    "logistic": "top/(1 + exp(-k*(x - midpoint)))",
    "logistic4": "y_inf + (y_0 - y_inf)/(1 + (x/ec50)^abs(slope))",
    "logistic5": "y_inf + (y_0 - y_inf)/(1 + (x/knee)^abs(slope))^asymmetry",
    "exponential_decay": "A*exp(-x/tau) + baseline",
    "power_law": "a*x^b",
    "gaussian_peak": "height*exp(-((x - center)/width)^2/2)",
}
