/* Five processes whose every step is one yield. `spin -u` gives the number of steps. */
active [5] proctype yielder()
{
    do
    :: skip
    od
}
