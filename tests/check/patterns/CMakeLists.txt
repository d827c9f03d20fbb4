# For scripts/compare_profile.py, which runs it on a GPU.
tegel_add_executable(patterns main.cpp)
set_target_properties(patterns PROPERTIES EXCLUDE_FROM_ALL ON)
