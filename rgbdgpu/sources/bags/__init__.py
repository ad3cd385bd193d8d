"""ROS 1, ROS 2, MCAP and RealSense bags.

The rosbags package decodes the messages. Its readers are not used, because they refuse a file that is cut off, and
most of them visit all of a file in order to open it.
"""
