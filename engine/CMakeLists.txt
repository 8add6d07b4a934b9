# libbacktick
