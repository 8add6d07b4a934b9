/* /dev/backtick, through which a program in any language talks to the simulator, a line at a time.
 */
#pragma once

struct open_file;

struct open_file *control_device_open(int flags);
