<robot name="boom" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:arg name="mass" default="50"/>
  <link name="post"/>
  <link name="boom">
    <inertial>
      <origin xyz="0.5 0 0"/><mass value="$(arg mass)"/>
      <inertia ixx="0.01" iyy="0.42" izz="0.42" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="swing" type="revolute">
    <parent link="post"/><child link="boom"/><axis xyz="0 0 1"/>
    <limit lower="-3" upper="3" effort="100" velocity="2"/>
  </joint>
</robot>
