# Draws the file `medians`, whose lines are LIBRARY:DISTANCE/TEST:BYTES:MICROSECONDS, for the
# distance that most of them have.
distance = system(sprintf("grep -oE 'near|far' %s | sort | uniq -c | sort -rn | awk 'NR == 1 { print $2 }'", medians))
set terminal svg size 900,400 background "white" font "sans,12"
set datafile separator ":"
set multiplot layout 1,2
set logscale x 2
set logscale y
set xrange [1:2**24]
set yrange [0.05:10000]
set format x "%.0b %BB"
set xtics 1,32
set grid
set key top left
set ylabel "one way, µs"
do for [test in "latency fresh"] {
    set title (distance eq "near" ? "Near CPUs" : "Far CPUs") . \
        (test eq "fresh" ? ", freshly written buffers" : ", reused buffers")
    plot for [library in libraries] sprintf("<grep ^%s:%s/%s: %s", library, distance, test, medians) \
        using 3:4 with lines linewidth (library eq "vfloom" ? 3 : 1) title library
}
