"""Laws with realistic constants and ranges, for the search for an equation to find.

Each is a formula and the range of each input. A range of more than a factor of 30 is sampled
evenly in the logarithm. `APPLIED` was written down before the search existed.
"""

APPLIED = {
    # Engineering
    "Dittus-Boelter": ("0.023*Re^0.8*Pr^0.4", {"Re": (1e4, 1e6), "Pr": (0.7, 120)}),
    "Ranz-Marshall": ("2 + 0.6*Re^0.5*Pr^(1/3)", {"Re": (1, 2000), "Pr": (0.6, 10)}),
    "Hazen-Williams": (
        "10.67*L*Q^1.852/(C^1.852*d^4.87)",
        {"L": (50, 1000), "Q": (0.005, 0.2), "C": (90, 150), "d": (0.1, 0.5)},
    ),
    "Ergun": (
        "150*mu*v*(1 - e)^2/(d^2*e^3) + 1.75*1000*v^2*(1 - e)/(d*e^3)",
        {"mu": (5e-4, 5e-3), "v": (0.002, 0.05), "e": (0.35, 0.55), "d": (0.001, 0.006)},
    ),
    "Schiller-Naumann drag": ("24/Re*(1 + 0.15*Re^0.687)", {"Re": (0.2, 800)}),
    "Radiation": (
        "5.67e-8*eps*A*(T^4 - Ta^4)",
        {"eps": (0.1, 0.95), "A": (0.2, 3), "T": (500, 1200), "Ta": (260, 320)},
    ),
    "Pipe insulation": (
        "2*pi*k*L*dT/log(r2/r1)",
        {"k": (0.03, 0.2), "L": (1, 20), "dT": (20, 200), "r1": (0.02, 0.04), "r2": (0.07, 0.2)},
    ),
    "Hall-Petch": ("70 + 0.74/sqrt(d)", {"d": (1e-6, 2e-4)}),
    "Coffin-Manson-Basquin": ("0.0045*N^(-0.09) + 0.35*N^(-0.56)", {"N": (100, 1e7)}),
    "Norton creep": ("2.5e3*s^4.6*exp(-31000/T)", {"s": (40, 200), "T": (780, 950)}),
    "RC discharge": (
        "V0*exp(-t/(R*C))",
        {"V0": (3, 24), "t": (0, 0.05), "R": (2e3, 1e4), "C": (5e-6, 2e-5)},
    ),
    "Series RLC impedance": (
        "sqrt(R^2 + (2*pi*f*0.01 - 1/(2*pi*f*4.7e-6))^2)",
        {"R": (10, 100), "f": (200, 3000)},
    ),
    "Newton cooling": (
        "Ta + (T0 - Ta)*exp(-t/420)",
        {"Ta": (5, 30), "T0": (60, 95), "t": (0, 1500)},
    ),
    "Damped vibration": ("12*exp(-0.8*t)*cos(9.4*t + 0.5)", {"t": (0, 3)}),
    # Chemistry
    "Arrhenius rate law": (
        "4.2e9*exp(-7800/T)*A*B^2",
        {"T": (290, 370), "A": (0.05, 1), "B": (0.1, 2)},
    ),
    "Antoine": ("10^(8.07131 - 1730.63/(233.426 + T))", {"T": (5, 100)}),
    "Nernst": (
        "0.771 - 8.617e-5*T*log(red/ox)",
        {"T": (278, 350), "red": (1e-4, 0.1), "ox": (1e-4, 0.1)},
    ),
    "Competitive Langmuir": ("3.2*0.8*pA/(1 + 0.8*pA + 2.5*pB)", {"pA": (0.1, 10), "pB": (0, 4)}),
    "Van der Waals": ("0.08314*T/(V - 0.0427) - 3.64/V^2", {"T": (320, 600), "V": (0.2, 3)}),
    "Van Deemter": ("0.012 + 0.035/u + 0.004*u", {"u": (0.3, 15)}),
    "Debye-Hückel": ("-0.509*z^2*sqrt(I)/(1 + 1.3*sqrt(I))", {"z": (1, 3), "I": (0.001, 0.3)}),
    "Second-order decay": ("c0/(1 + 0.045*c0*t)", {"c0": (0.2, 2), "t": (0, 300)}),
    # Biology
    "Competitive inhibition": ("85*S/(12*(1 + I/3.5) + S)", {"S": (1, 200), "I": (0, 20)}),
    "Hill": ("100*p^2.8/(26^2.8 + p^2.8)", {"p": (5, 110)}),
    "Haldane growth": ("0.55*S/(18 + S + S^2/240)", {"S": (2, 900)}),
    "Logistic growth": ("665/(1 + 68*exp(-0.54*t))", {"t": (0, 18)}),
    "Gompertz tumor": ("2600*exp(-5.2*exp(-0.09*t))", {"t": (0, 50)}),
    "Von Bertalanffy": ("92*(1 - exp(-0.21*(age + 0.6)))", {"age": (0.5, 16)}),
    "Oral dose": ("0.031*dose*(exp(-0.12*t) - exp(-1.4*t))", {"dose": (100, 800), "t": (0.25, 24)}),
    "Du Bois surface": ("0.007184*W^0.425*H^0.725", {"W": (35, 130), "H": (140, 200)}),
}

#: These were never used to change the search.
SET_ASIDE = {
    "Manning": ("R^(2/3)*sqrt(S)/n", {"R": (0.1, 3), "S": (1e-4, 0.01), "n": (0.011, 0.05)}),
    "Sutherland": ("1.458e-6*T^1.5/(T + 110.4)", {"T": (150, 1500)}),
    "Cauchy dispersion": ("1.67 + 0.0134/w^2", {"w": (0.25, 1.2)}),
    "Diode": ("2e-9*(exp(6200*V/T) - 1)", {"V": (0.05, 0.6), "T": (260, 380)}),
    "Fin efficiency": ("tanh(L*sqrt(40*h/9))/(L*sqrt(40*h/9))", {"L": (0.01, 0.1), "h": (10, 200)}),
    "Herschel-Bulkley": ("14 + 2.3*g^0.55", {"g": (0.1, 500)}),
    "Wind profile": ("u/0.41*log(z/0.03)", {"u": (0.2, 0.9), "z": (1, 100)}),
    "Rocket": ("9.81*Isp*log(1 + fuel/dry)", {"Isp": (250, 450), "fuel": (5, 90), "dry": (2, 10)}),
    "Low-pass gain": ("1/sqrt(1 + (2*pi*f*R*1e-7)^2)", {"f": (50, 2e4), "R": (500, 5000)}),
    "Vogel viscosity": ("0.02939*exp(507.88/(T - 149.3))", {"T": (275, 370)}),
    "Henderson-Hasselbalch": ("4.76 + log10(salt/acid)", {"salt": (0.01, 1), "acid": (0.01, 1)}),
    "BET": ("3.1*90*p/((1 - p)*(1 + 89*p))", {"p": (0.02, 0.6)}),
    "Avrami": ("1 - exp(-2e-4*t^2.6)", {"t": (3, 55)}),
    "Ricker": ("4.2*S*exp(-0.003*S)", {"S": (20, 1200)}),
    "Holling III": ("12*N^2/(900 + N^2)", {"N": (2, 150)}),
    "Daily rhythm": ("12 + 7*cos(2*pi*(t - 8)/24)", {"t": (0, 72)}),
}
