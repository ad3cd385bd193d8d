"""How C++ is compiled. The wheel's build reads this file too, so it imports nothing."""

# No flag may change a rounded result: every processor, and the GPU, must give the same bits.
FLAGS = ("-std=c++17", "-O3", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math", "-fPIC")
