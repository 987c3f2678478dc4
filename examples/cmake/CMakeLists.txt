# Two ways to use an installed Suffice from C. Set CMAKE_PREFIX_PATH if it is not in a usual place.
cmake_minimum_required(VERSION 3.25)
project(SufficeExample LANGUAGES C)
find_package(Suffice 0.1 REQUIRED)

add_executable(just_in_time just_in_time.c)
target_link_libraries(just_in_time PRIVATE Suffice::suffice)

suffice_add_model(loglik ../gamma.py ARGUMENTS x=f64[n] shape=f64 rate=f64)
add_executable(ahead_of_time ahead_of_time.c)
target_link_libraries(ahead_of_time PRIVATE loglik)
